/** Every place where `part` begins in `whole`, by Knuth, Morris and Pratt's search, whose time is linear on any input. */
export function occurrences(part: ArrayLike<string>, whole: ArrayLike<string>): number[] {
  /** For each beginning of `part`, the longest shorter beginning with which it ends. */
  const borders = new Int32Array(part.length + 1);
  const extended = (length: number, next: string): number => {
    while (length > 0 && part[length] !== next) length = borders[length];
    return part[length] === next ? length + 1 : 0;
  };
  for (let at = 1; at < part.length; at++) borders[at + 1] = extended(borders[at], part[at]);

  const places: number[] = [];
  for (let at = 0, matched = 0; at < whole.length; at++) {
    matched = extended(matched, whole[at]);
    if (matched === part.length) places.push(at + 1 - matched);
  }
  return places;
}
