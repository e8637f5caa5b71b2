// A child process that starts one module and answers calls to the methods that it returns.
import { load } from './load.js';

let methods;

async function answer(method, args) {
  if (method === 'start') return void (methods = await (await import(args[0])).start(args[1]));
  return method === 'load' ? load(methods, ...args) : methods[method](...args);
}

process.on('message', ({ id, method, args }) => {
  answer(method, args).then(
    (value) => process.send({ id, value }),
    (error) => process.send({ id, error: error.stack }),
  );
});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
