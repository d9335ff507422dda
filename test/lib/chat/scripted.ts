import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export function completion(message, finish = 'stop', usage = { prompt_tokens: 7, completion_tokens: 3 }) {
  return {
    body: {
      choices: [{ message: typeof message === 'string' ? { content: message } : message, finish_reason: finish }],
      usage,
    },
  };
}

export function refusal(status, message, headers = {}) {
  return { status, headers, body: { error: { message } } };
}

/** A loopback server for one test. `script(body, index, response)` gives `{ status, headers, body }`, or answers by itself. */
export async function scriptedServer(script) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const answer = await script(body, calls.push({ body, headers: request.headers, url: request.url }) - 1, response);
    if (!answer) return;
    response.writeHead(answer.status ?? 200, { 'content-type': 'application/json', ...answer.headers });
    response.end(typeof answer.body === 'string' ? answer.body : JSON.stringify(answer.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, calls };
}
