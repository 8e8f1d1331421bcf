// Makes the calls that it reads from standard input with the TypeScript client, and prints what each gave.

import { createInterface } from "node:readline";
import { Factmill, FactmillError } from "factmill-client";

for await (const line of createInterface({ input: process.stdin })) {
  const [options, name, given, { idempotency_key, ...keywords }] = JSON.parse(line);
  if (idempotency_key) keywords.idempotencyKey = idempotency_key;
  try {
    const method = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    console.log(JSON.stringify({ result: (await new Factmill(options)[method](...given, keywords)) ?? null }));
  } catch (error) {
    const code = error instanceof FactmillError ? error.code : "NOT_SENT";
    console.log(JSON.stringify({ error: [code, error.status ?? null, error.message] }));
  }
}
