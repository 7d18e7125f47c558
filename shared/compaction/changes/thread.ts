// The entry point of a worker thread.
import { parentPort } from 'node:worker_threads';
import { encodePart, type Part } from './part.ts';

parentPort?.on('message', (part: Part) => parentPort?.postMessage(encodePart(part)));
