// Loading these takes a tenth of a function's start, and most flags have no expression. Flags are parsed synchronously,
// and `require` is the one synchronous import that a bundler leaves until it is called.
exports.celLibrary = () => require('@marcbachmann/cel-js');
exports.re2Library = () => require('re2js');
