// Makes a call that is held, and follows it to its result with the official Tasks package.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createTaskSessionFromClient, resultFromTaskOutcome } from "@modelcontextprotocol/ext-tasks/client";

const url = new URL(process.env.MCP_URL);
const headers = { Authorization: `Bearer ${process.env.REMIT_KEY}` };
const clientInfo = { name: "follow", version: "1" };
const protocolVersion = "2026-07-28";

const client = new Client(clientInfo, { versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));

// For this revision the package leaves the sending of its requests to its host.
let id = 0;
async function rawDispatch(request, options) {
  const response = await fetch(url, {
    method: "POST",
    signal: options?.signal,
    headers: {
      ...headers,
      "Content-Type": "application/json",
      Accept: "application/json, text/event-stream",
      "Mcp-Protocol-Version": protocolVersion,
      "Mcp-Method": request.method,
      "Mcp-Name": request.params.name ?? request.params.taskId,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: ++id, ...request }),
  });
  const { result, error } = await response.json();
  return error ? { kind: "error", error } : { kind: "result", result };
}

const session = createTaskSessionFromClient(client, {
  endpointId: "remit",
  rawDispatch,
  v2RequestFraming: { protocolVersion, clientInfo, clientCapabilities: {} },
});
const execution = await session.callTool("notes_create", { values: { text: "followed" } });
const { outcome } = await execution.settle();
console.log(JSON.stringify({ kind: execution.kind, result: resultFromTaskOutcome(outcome) }));
await session.close();
await client.close();
