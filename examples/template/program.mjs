// EVOLVE-BLOCK-START
export function syllables(word) {
  return (word.match(/[aeiou]/g) ?? []).length;
}
// EVOLVE-BLOCK-END
