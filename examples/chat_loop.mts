// A chat loop with a memory, for any OpenAI-compatible server. It reads the user's lines from standard input.
//
// In a project that has the client (see clients/typescript) and tsx:
// FACTMILL_KEY=... OPENAI_API_KEY=... npx tsx chat_loop.mts marta

import { createInterface } from "node:readline";
import { Factmill } from "factmill-client";

type Message = { role: "system" | "user" | "assistant"; content: string };

const { env, argv } = process;
const memory = new Factmill({ url: env.FACTMILL_URL, key: env.FACTMILL_KEY ?? "" });
const group = argv[2];
const conversation_id = crypto.randomUUID();
const history: Message[] = [];

async function complete(messages: Message[]): Promise<string> {
  const response = await fetch(`${env.OPENAI_BASE_URL ?? "https://api.openai.com/v1"}/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${env.OPENAI_API_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify({ model: env.CHAT_MODEL ?? "gpt-5-mini", messages }),
  });
  if (!response.ok) throw new Error(`The model answered ${response.status}: ${await response.text()}`);
  const { choices } = (await response.json()) as { choices: { message: Message }[] };
  return choices[0].message.content;
}

for await (const said of createInterface({ input: process.stdin })) {
  if (!said.trim()) continue;
  const [profile, found] = await Promise.all([memory.profile(group), memory.search(group, said)]);
  const system = `What you remember of the user:\n${profile.context}\n${found.context}`;
  history.push({ role: "user", content: said });
  const reply = await complete([{ role: "system", content: system }, ...history]);
  history.push({ role: "assistant", content: reply });
  console.log(reply);
  await memory.add(group, history.slice(-2).map((turn) => ({ ...turn, conversation_id })), { wait: false });
}
