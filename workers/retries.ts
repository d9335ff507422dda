// Temporal's client retries a call from a timer. If the connection has closed by then, that throws where nothing can catch it.
import { defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;
type Call = ReturnType<Parameters<Interceptor>[1]>;

/** gRPC's status code, which is not retried. */
const CANCELLED = 1;

const retrying = makeGrpcRetryInterceptor(defaultGrpcRetryOptions());

/** The usual retries, of which one that finds the connection closed fails its call. */
export const retryWhileOpen: Interceptor = (options, nextCall) =>
  retrying(options, (own) => {
    try {
      return nextCall(own);
    } catch (error) {
      const start: Call['start'] = (metadata, listener) => {
        listener?.onReceiveMessage?.(null);
        listener?.onReceiveStatus?.({ code: CANCELLED, details: String(error), metadata });
      };
      const ignore = (): void => undefined;
      return {
        start,
        sendMessage: ignore,
        sendMessageWithContext: ignore,
        startRead: ignore,
        halfClose: ignore,
        cancelWithStatus: ignore,
        getPeer: () => 'closed',
        getAuthContext: () => null,
      };
    }
  });
