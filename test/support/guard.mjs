// A connection that leaves the machine throws. It is plain JavaScript, so that any child process can preload it.
import net from 'node:net';

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = typeof first === 'object' ? first.host : second;
  if (typeof host === 'string' && !/^(127(\.\d+){3}|localhost|::1)$/.test(host)) {
    throw new Error(`Tests stay on loopback, but one tried to reach ${host}`);
  }
  return connect.apply(this, args);
};
