import type { Preview } from '../../coevo/run/preview.js';
import { paragraphs } from '../../strings.js';
import { lines } from './layout.js';

export function describePreview({ models, requests, mostCallsPerGeneration, maxCalls, notes }: Preview): string {
  const texts = requests.map(({ messages, opening }) =>
    lines(
      ...messages.map(({ role, content }) => `[${role}]\n${content}`),
      opening && `[the reply is begun]\n${opening}`,
    ),
  );
  const times = (text: string): number => texts.filter((other) => other === text).length;
  const places = models.map(({ model, baseUrl }) => `${model}, ${baseUrl ? `at ${baseUrl}` : 'on this machine'}`);
  return paragraphs(
    lines(...notes),
    ...[...new Set(texts)].map((text) => `--- ${times(text)} of the first ${texts.length} calls ---\n${text}`),
    lines(
      `Nothing was sent. These calls would go to ${places.join(', and to ')}.`,
      'Later ones add earlier proposals with their evaluations, and ideas from the library.',
      `A generation makes up to ${mostCallsPerGeneration} calls, and the cap is ${maxCalls} (--max-calls).`,
    ),
  );
}
