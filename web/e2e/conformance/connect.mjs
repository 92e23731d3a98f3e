// Connects by OAuth with the official client, in the shape that its argument describes. It prints the address for the
// browser, reads the one that the browser ends at, and prints the number of rows that it can list.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError, auth } from "@modelcontextprotocol/client";

const shape = JSON.parse(process.argv[2]);
const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();

// A provider's store is what one window of a client knows.
function provider(store) {
  return {
    redirectUrl: shape.redirect,
    clientMetadata: { client_name: "TypeScript", redirect_uris: shape.registers ?? [shape.redirect], token_endpoint_auth_method: "none" },
    clientInformation: () => store.client,
    saveClientInformation: (client) => void (store.client = client),
    tokens: () => store.tokens,
    saveTokens: (tokens) => void (store.tokens = tokens),
    codeVerifier: () => store.verifier,
    saveCodeVerifier: (verifier) => void (store.verifier = verifier),
    discoveryState: () => store.discovery,
    saveDiscoveryState: (discovery) => void (store.discovery = discovery),
    redirectToAuthorization: (address) => console.log(address.href),
    ...("resource" in shape && { validateResourceURL: async () => (shape.resource ? new URL(shape.resource) : undefined) }),
  };
}

function withAccept(address, init) {
  const headers = new Headers(init?.headers);
  if (shape.accept && init?.method === "POST") headers.set("Accept", shape.accept);
  return fetch(address, { ...init, headers });
}

const transport = (store) => new StreamableHTTPClientTransport(new URL(shape.url), { authProvider: provider(store), fetch: withAccept });
const client = () => new Client({ name: "connect", version: "1" }, { versionNegotiation: { mode: shape.negotiation } });

const first = {};
const refused = transport(first);
await client().connect(refused).then(
  () => Promise.reject(new Error("it connected with no token")),
  (error) => (error instanceof UnauthorizedError || error.data?.cause instanceof UnauthorizedError) || Promise.reject(error),
);
await refused.finishAuth(new URL((await lines.next()).value).searchParams);
input.close();

// Every window refreshes with the same token, at once.
const windows = Array.from({ length: shape.windows ?? 1 }, () => structuredClone(first));
for (const outcome of await Promise.all(windows.map((store) => auth(provider(store), { serverUrl: shape.url })))) {
  if (outcome !== "AUTHORIZED") throw new Error(`a refresh ended in ${outcome}`);
}
const rows = [];
for (const store of windows) {
  if (store.tokens.refresh_token === first.tokens.refresh_token) throw new Error("nothing was refreshed");
  const connected = client();
  await connected.connect(transport(store));
  rows.push((await connected.callTool({ name: "notes_list", arguments: {} })).structuredContent.result.rows.length);
  await connected.close();
}
console.log(rows.join(" "));
