import { newStack } from './stack.js';

/** One stack serves every test that kills nothing. The first such test starts it. */
export default function setUp(project) {
  const stack = newStack();
  project.provide('stackEnv', stack.env);
  return () => stack.remove();
}
