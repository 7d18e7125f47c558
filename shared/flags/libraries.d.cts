export declare function celLibrary(): typeof import('@marcbachmann/cel-js');
export declare function re2Library(): typeof import('re2js', { with: { 'resolution-mode': 'import' }});
