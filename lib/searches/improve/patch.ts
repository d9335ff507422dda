/** A unified diff. It has no header of git's, under which a path would count from the top of a repository and not from the folder. */
export async function patchOf(path: string, from: string, to: string): Promise<string> {
  const { createTwoFilesPatch } = await import('diff');
  const patch = createTwoFilesPatch('a', 'b', from, to, undefined, undefined, { context: 3 });
  // The tab ends a name that has spaces.
  return `--- a/${path}\t\n+++ b/${path}\t\n${patch.slice(patch.indexOf('@@'))}`;
}
