// Each method's host, under the name that a kind gives as its `method`.
export { coevoHost as coevo } from './coevo.js';
export { eroHost as ero } from './ero.js';
