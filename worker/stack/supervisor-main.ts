import { messageOf } from '../../protocol/user-error.js';
import { supervise } from './supervisor.js';

try {
  await supervise(process.env, String(process.argv[2]));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
