import { Random } from '../../../lib/random.js';

const [WIDTH, HIDDEN, ALIGNMENT] = [32, 64, 32];
const [UINT32, INT32, FLOAT32, STRING, ARRAY] = [4, 5, 6, 8, 9];
const [NORMAL, UNKNOWN, CONTROL, BYTE] = [1, 2, 3, 6];

const bytes = (array) => Buffer.from(array.buffer);
const u32 = (value) => bytes(Uint32Array.of(value));
const u64 = (value) => bytes(BigUint64Array.of(BigInt(value)));
const f32 = (value) => bytes(Float32Array.of(value));
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const encoders = { [UINT32]: u32, [INT32]: u32, [FLOAT32]: f32, [STRING]: text };
const scalar = (type, value) => [u32(type), encoders[type](value)];
const array = (type, values) => [u32(ARRAY), u32(type), u64(values.length), ...values.map(encoders[type])];
const padded = (buffer) => Buffer.concat([buffer], Math.ceil(buffer.length / ALIGNMENT) * ALIGNMENT);

/** A one-layer Llama with random weights, in GGUF version 3. It writes random letters and never ends by itself. */
export function tinyGguf() {
  const hex = (byte) => byte.toString(16).toUpperCase().padStart(2, '0');
  const tokens = [
    ['<unk>', UNKNOWN],
    ['<s>', CONTROL],
    ['</s>', CONTROL],
    ...Array.from({ length: 256 }, (_, byte) => [`<0x${hex(byte)}>`, BYTE]),
    ...[...'▁abcdefghijklmnopqrstuvwxyz'].map((letter) => [letter, NORMAL]),
  ];
  const metadata = Object.entries({
    'general.architecture': scalar(STRING, 'llama'),
    'llama.context_length': scalar(UINT32, 512),
    'llama.embedding_length': scalar(UINT32, WIDTH),
    'llama.feed_forward_length': scalar(UINT32, HIDDEN),
    'llama.block_count': scalar(UINT32, 1),
    'llama.attention.head_count': scalar(UINT32, 1),
    'llama.attention.layer_norm_rms_epsilon': scalar(FLOAT32, 1e-5),
    'tokenizer.ggml.model': scalar(STRING, 'llama'),
    'tokenizer.ggml.tokens': array(
      STRING,
      tokens.map(([token]) => token),
    ),
    'tokenizer.ggml.token_type': array(
      INT32,
      tokens.map(([, type]) => type),
    ),
  });

  const random = new Random('gguf');
  const tensor = (name, shape, value = () => 0.1 * random.normal()) => ({
    name: `${name}.weight`,
    shape,
    data: bytes(Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, index) => value(index))),
  });
  // Every state is near all ones, so a row of ones makes a token likely and a row of zeros all but impossible.
  const isLetter = (index) => /^[a-z]$/.test(tokens[Math.floor(index / WIDTH)][0]);
  const tensors = [
    tensor('token_embd', [WIDTH, tokens.length], () => 10 + random.normal()),
    tensor('output', [WIDTH, tokens.length], (index) => (isLetter(index) ? 1 + 0.02 * random.normal() : 0)),
    ...['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm'].map((name) => tensor(name, [WIDTH], () => 1)),
    ...['q', 'k', 'v', 'output'].map((name) => tensor(`blk.0.attn_${name}`, [WIDTH, WIDTH])),
    ...['gate', 'up'].map((name) => tensor(`blk.0.ffn_${name}`, [WIDTH, HIDDEN])),
    tensor('blk.0.ffn_down', [HIDDEN, WIDTH]),
  ];

  const header = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(metadata.length)];
  for (const [key, value] of metadata) header.push(text(key), ...value);
  let offset = 0;
  for (const { name, shape, data } of tensors) {
    header.push(text(name), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    offset += padded(data).length;
  }
  return Buffer.concat([padded(Buffer.concat(header)), ...tensors.map(({ data }) => padded(data))]);
}
