// OpenEvolve's configuration may hold a key, and some evaluators read the rest of it. So only the keys are taken out.
import { isAlias, isScalar, parseAllDocuments, visit, type Document, type Node, type Scalar } from 'yaml';
import { SHORTEST_SECRET } from '../chat/keys.js';

const KEY_NAME = /api[-_ ]?keys?$/i;
/** For what a parser does not see as a key: one in a comment, or in a line that is not valid YAML. */
const KEY_IN_TEXT =
  /(api[-_]?key["']?[ \t]*:[ \t]*(?:(?:[>|][-+\d]*)?[ \t]*\r?\n[ \t]*#[ \t]+)?)("[^"\n]*"|'[^'\n]*'|\$\{\w+\}|[^\s,}#&*!["'{][^\s,}#"']*)/gi;

/** The same YAML, with null for the value of every `api_key`, and no copy of such a value elsewhere. */
function withoutApiKeys(yaml: string): string {
  const secrets = new Set(parseAllDocuments(yaml, { uniqueKeys: false }).flatMap(secretsIn));
  let [text, end] = ['', 0];
  for (const { range } of [...secrets].sort((a, b) => a.range![0] - b.range![0])) {
    const written = yaml.slice(range![0], range![1]).trimEnd();
    text += `${yaml.slice(end, range![0])}null`;
    end = range![0] + written.length;
  }
  text += yaml.slice(end);
  for (const { source = '' } of secrets) {
    if (source.trim().length >= SHORTEST_SECRET) text = text.replaceAll(source.trim(), 'null');
  }
  return text.replace(KEY_IN_TEXT, '$1null');
}

/** A file with no key keeps its bytes. */
export function fileWithoutApiKeys(bytes: Buffer): Buffer {
  // YAML is UTF-8, unless it starts with UTF-16's mark.
  const text = new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)]).decode(bytes);
  // Parsing a large file of data is slow, and a key's name is either spelt out or escaped.
  const clean = /key|\\/i.test(text) ? withoutApiKeys(text) : text;
  return clean === text ? bytes : Buffer.from(clean);
}

function secretsIn(document: Document): Scalar[] {
  const found = new Set<Node>();
  const resolved = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  const take = (value: unknown): void =>
    visit(value as Node, {
      Node(place, node) {
        if (place === 'key' || found.has(node)) return visit.SKIP;
        found.add(node);
        if (isAlias(node)) take(resolved(node) ?? null);
      },
    });
  visit(document, {
    Pair(_, { key, value }) {
      const name = resolved(key);
      if (isScalar(name) && KEY_NAME.test(String(name.value).trim())) take(value);
    },
  });
  return [...found].filter((node): node is Scalar => isScalar(node) && node.value !== null);
}
