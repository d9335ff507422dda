// When the settings of `discover` and `improve` apply.
import type { Condition } from '../../conditions.js';
import type { CoevoSettings } from '../settings.js';

/** Where the model runs, if there is one. */
export interface Asking {
  asks?: 'server' | 'local';
}

export const MODEL: Condition<Asking> = {
  isFor: 'a search with a model',
  holds: ({ asks }) => asks !== undefined,
  remedy: 'Start one with --llm',
};

export const SERVER: Condition<Asking> = {
  isFor: 'a model behind a server',
  holds: ({ asks }) => asks === 'server',
  remedy: 'Start a search that names one with --llm',
};

export const LOCAL: Condition<Asking> = {
  isFor: 'a model on this machine',
  holds: ({ asks }) => asks === 'local',
  remedy: 'Add --llm local',
};

export const CHAT: Condition<CoevoSettings> = {
  isFor: 'the chat proposer',
  holds: ({ proposer }) => proposer === 'chat',
  remedy: 'Add --proposer chat',
};

export const ISLANDS: Condition<CoevoSettings> = {
  isFor: 'several islands',
  holds: ({ islands }) => islands > 1,
  remedy: 'Raise --islands',
};

export const LIBRARY: Condition<CoevoSettings> = {
  isFor: 'a library of ideas',
  holds: ({ librarySize }) => librarySize > 0,
  remedy: 'Raise --library-size',
};

export const LEARNING: Condition<CoevoSettings> = {
  isFor: 'a library that changes',
  holds: ({ frozen }) => !frozen,
  remedy: 'Drop --frozen',
};

export const DEEP_TREE: Condition<CoevoSettings> = {
  isFor: 'a tree of two levels or more',
  holds: ({ tree }) => tree.length > 1,
  remedy: 'Add a level to --tree',
};
