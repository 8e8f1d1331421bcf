import type { components, operations } from "./schema.js";

export type Schemas = components["schemas"];
export type Fragment = Schemas["NewFragment"];
export type Added = Schemas["Added"];
export type SearchResult = Schemas["SearchResult"];
export type Profile = Schemas["Profile"];
export type ClaimPage = Schemas["ClaimPage"];
export type ClaimDetail = Schemas["ClaimDetail"];
export type Curation = Schemas["CurationRecord"];
export type ForgetResult = Schemas["ForgetResult"];
export type Export = Schemas["Export"];

type QueryOf<Name extends keyof operations> = NonNullable<operations[Name]["parameters"]["query"]>;
export type SearchOptions = Omit<Schemas["SearchRequest"], "query" | "group_id">;
export type ClaimOptions = Omit<QueryOf<"claims">, "metadata"> & Pick<SearchOptions, "metadata">;

export interface Abortable {
  signal?: AbortSignal;
}

export interface Repeatable extends Abortable {
  /** A call that is made again with it counts once. The client's own retries need none. */
  idempotencyKey?: string;
}

export interface Options {
  /** Default `http://127.0.0.1:8484`. */
  url?: string;
  key: string;
  /** The seconds for which a write waits for the pipeline. Default 120. */
  timeout?: number;
  /** How many more times a request is tried after an outage or the rate limit. Default 4. */
  retries?: number;
  fetch?: typeof fetch;
}

/** `code` is the reply's `error_code`. If no reply came, it is `UNAVAILABLE` or `TIMEOUT`, and there is no `status`. */
export class FactmillError extends Error {
  override name = "FactmillError";

  constructor(
    readonly code: Schemas["Problem"]["error_code"] | "UNKNOWN",
    message: string,
    readonly status?: number,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

interface Call extends Abortable {
  body?: unknown;
  query?: Record<string, unknown>;
  headers?: Record<string, string>;
}

// So that the server's own 504, which says more, comes first.
const MARGIN_SECONDS = 15;
const LONGEST_PAUSE_SECONDS = 8;
const FROM_A_PROXY: Record<number, FactmillError["code"]> = {
  429: "RATE_LIMITED",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "TIMEOUT",
};

export class Factmill {
  readonly #url: string;
  readonly #key: string;
  readonly #timeout: number;
  readonly #retries: number;
  readonly #fetch: typeof fetch;

  constructor(options: Options) {
    if (!options.key?.trim()) throw new TypeError("Give a key. `factmill keys create` makes one.");
    this.#url = new URL(options.url || "http://127.0.0.1:8484").href.replace(/\/+$/, "");
    this.#key = options.key.trim();
    this.#timeout = options.timeout ?? 120;
    this.#retries = options.retries ?? 4;
    this.#fetch = options.fetch ?? ((...request) => fetch(...request));
  }

  /** Adds a text, a fragment, or several in order. Unless `wait` is false, the next search sees them. */
  add(group: string, fragments: string | Fragment | Fragment[], options: Repeatable & { wait?: boolean } = {}) {
    const body = typeof fragments === "string" ? { content: fragments } : fragments;
    const { idempotencyKey, signal, ...query } = options;
    return this.#write<Added>("POST", [group, "fragments"], { body, query, signal, headers: once(idempotencyKey) });
  }

  /** The claims and turns of one group, or several, that answer a question, and a `context` for a prompt. */
  search(group: string | string[], query = "", { signal, ...options }: SearchOptions & Abortable = {}) {
    const groups = [group].flat();
    const body = { ...options, query, group_id: groups };
    return this.#send<SearchResult>("POST", [groups[0], "search"], { body, signal });
  }

  /** What an assistant should know before any question, as `context`. */
  profile(group: string, { signal, ...query }: QueryOf<"profile"> & Abortable = {}) {
    return this.#send<Profile>("GET", [group, "profile"], { query, signal });
  }

  /** A page of claims, the last said first. Pass its `next_cursor` as `cursor`, until that is null. */
  claims(group: string, { signal, metadata, ...options }: ClaimOptions & Abortable = {}) {
    const pairs = Object.entries(metadata ?? {}).map(([name, value]) => `${name}=${value}`);
    return this.#send<ClaimPage>("GET", [group, "claims"], { query: { ...options, metadata: pairs }, signal });
  }

  /** A claim, with its evidence and its history. */
  getClaim(group: string, id: string, { signal }: Abortable = {}) {
    return this.#send<ClaimDetail>("GET", [group, "claims", id], { signal });
  }

  /** Replaces a claim with one that differs in the parts given. */
  correctClaim(group: string, id: string, changes: Schemas["Correction"] & Repeatable) {
    return this.#curate([group, "claims", id, "correct"], changes);
  }

  /** Removes a claim and hides its words, and restores what it had ended. */
  rejectClaim(group: string, id: string, decision: Schemas["Decision"] & Repeatable = {}) {
    return this.#curate([group, "claims", id, "reject"], decision);
  }

  /** Makes a claim hold, whatever else has been or will be said. */
  pinClaim(group: string, id: string, decision: Schemas["Decision"] & Repeatable = {}) {
    return this.#curate([group, "claims", id, "pin"], decision);
  }

  /** The corrections, rejections and pins that are in force. */
  curations(group: string, { signal }: Abortable = {}) {
    return this.#send<Schemas["CurationList"]>("GET", [group, "curations"], { signal });
  }

  /** Leaves the memory as it would be without that curation. */
  undoCuration(group: string, id: string, { signal }: Abortable = {}) {
    return this.#write<void>("POST", [group, "curations", id, "undo"], { signal });
  }

  /** Erases the fragments that match every name given. A claim's id erases the turns that state it. */
  forget(group: string, { signal, ...body }: Schemas["ForgetRequest"] & Abortable) {
    return this.#write<ForgetResult>("POST", [group, "forget"], { body, signal });
  }

  /** Erases the whole group. */
  forgetGroup(group: string, { signal, ...query }: Abortable = {}) {
    // A filter that was meant for `forget` is passed on, so that the server refuses it.
    return this.#write<ForgetResult>("DELETE", [group], { query, signal });
  }

  /** Everything that is stored of the group. */
  export(group: string, { signal }: Abortable = {}) {
    return this.#send<Export>("GET", [group, "export"], { signal });
  }

  #curate(steps: string[], { idempotencyKey, signal, ...body }: Repeatable) {
    return this.#write<Curation>("POST", steps, { body, signal, headers: once(idempotencyKey) });
  }

  #write<Reply>(method: string, steps: string[], call: Call) {
    return this.#send<Reply>(method, steps, { ...call, query: { timeout: this.#timeout, ...call.query } });
  }

  async #send<Reply>(method: string, steps: string[], call: Call): Promise<Reply> {
    const url = `${this.#url}/v1/groups/${steps.map(escaped).join("/")}${queryString(call.query)}`;
    const headers = new Headers({ ...call.headers, Authorization: `Bearer ${this.#key}` });
    headers.set("Content-Type", "application/json");
    const body = JSON.stringify(call.body);
    for (let attempt = 0; ; attempt++) {
      const deadline = AbortSignal.timeout(Math.ceil((this.#timeout + MARGIN_SECONDS) * 1000));
      const signal = call.signal ? AbortSignal.any([call.signal, deadline]) : deadline;
      let error: FactmillError;
      let asked = 0;
      try {
        const response = await this.#fetch(url, { method, headers, body, signal });
        const text = await response.text();
        if (response.ok) return (text ? JSON.parse(text) : undefined) as Reply;
        error = errorIn(response.status, text);
        asked = Number(response.headers.get("Retry-After")) || 0;
      } catch (cause) {
        call.signal?.throwIfAborted();
        error = new FactmillError(deadline.aborted ? "TIMEOUT" : "UNAVAILABLE", `${this.#url} did not answer: ${cause}`);
        error.cause = cause;
      }
      if (!["UNAVAILABLE", "RATE_LIMITED"].includes(error.code) || attempt >= this.#retries) throw error;
      const seconds = Math.min(Math.max(asked, 0.5 * 2 ** attempt), LONGEST_PAUSE_SECONDS) + Math.random() / 4;
      await new Promise((resume) => setTimeout(resume, seconds * 1000));
    }
  }
}

function once(idempotencyKey?: string) {
  return { "Idempotency-Key": idempotencyKey || crypto.randomUUID() };
}

function escaped(step: string): string {
  // An address drops the first three, and would then mean another route. The others would be one group for all users.
  if (["", ".", "..", undefined, null].includes(step)) {
    throw new TypeError(`${JSON.stringify(step)} cannot be a group's or a claim's id`);
  }
  return encodeURIComponent(step);
}

function queryString(query: Record<string, unknown> = {}): string {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => [name, value instanceof Date ? value.toISOString() : String(value)]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

function errorIn(status: number, text: string): FactmillError {
  try {
    const { error_code, message, details } = (JSON.parse(text) as Schemas["ErrorReply"]).error;
    if (error_code) return new FactmillError(error_code, message, status, details);
  } catch {
    // It is not in the API's form.
  }
  return new FactmillError(FROM_A_PROXY[status] ?? "UNKNOWN", `HTTP ${status}, not from factmill`, status);
}
