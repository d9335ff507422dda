/** To seven digits, since a program's gain may lie far behind the decimal point. */
export function scoreText(score: number): string {
  return `${Number(score.toPrecision(7))}`;
}
