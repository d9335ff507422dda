// Each method's loop, under the name that a kind gives as its `method`, with its child workflows.
export * from './coevo.js';
export * from './ero.js';
