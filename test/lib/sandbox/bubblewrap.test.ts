import { beforeEach, expect, test, vi } from 'vitest';
import { remedyFor } from '../../../lib/sandbox/bubblewrap.js';

const RESTRICTED = { '/proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1' };
const remedyWith = (files) => remedyFor('/usr/bin/bwrap', (file) => files[file]);

beforeEach(() => {
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
  return () => vi.unstubAllEnvs();
});

test('a second AppArmor profile is advised only where Ubuntu ships none', () => {
  expect(remedyWith(RESTRICTED)).toContain('skerry-bwrap');
  expect(remedyWith({ ...RESTRICTED, '/etc/apparmor.d/bwrap-userns-restrict': '' })).not.toContain('skerry-bwrap');
});

test("a container's remedy covers its host's rule, where there is one", () => {
  expect(remedyWith({ '/.dockerenv': '' })).not.toContain('sysctl');
  expect(remedyWith({ ...RESTRICTED, '/.dockerenv': '' })).toMatch(/seccomp=unconfined.*On the host.*sysctl/);
});
