// Requests to the server.

import { translate } from "./i18n.js";

const TIMEOUT_MS = 20_000;

/** An error response. `status` is 0 if there was no response. */
export class ApiError extends Error {
  constructor(message, status = 0, body = {}) {
    super(message);
    Object.assign(this, { status, body });
  }

  /** Whether the same request may succeed later. */
  get isTransient() {
    return [0, 401, 408, 429].includes(this.status) || this.status >= 500;
  }
}

let isSigningIn = false;

/** Like `fetch`, but throws an `ApiError` unless the response is OK. The first 401 opens /login. */
export async function sendRequest(path, options = {}) {
  const response = await fetch(path, options).catch(() => {
    throw new ApiError(translate("The server is not responding."));
  });
  if (response.ok) return response;
  if (response.status === 401 && !isSigningIn) {
    isSigningIn = true;
    location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  const body = await response.json().catch(() => ({}));
  throw new ApiError(body.detail ?? `HTTP ${response.status}`, response.status, body);
}

/** Sends `body` as JSON to `path` under /api/, and returns the parsed response. */
export async function callApi(path, method = "GET", body = undefined, timeoutMs = TIMEOUT_MS) {
  const headers = { "Content-Type": "application/json" };
  const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(timeoutMs) };
  return (await sendRequest(`/api/${path}`, options)).json().catch(() => {
    throw new ApiError(translate("The server is not responding."));
  });
}
