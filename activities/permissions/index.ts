export {
  type Call,
  type Decision,
  decide,
  isCoveredBy,
  isToolHidden,
  targetsOf,
  matchesRule,
} from './decide.js';
export { confinementOf, guardsOf } from './guards.js';
export { type Policy, buildPolicy, narrowPolicy, withAllowRules } from './policy.js';
export { isReadOnlyCommand } from './shell/steps.js';
