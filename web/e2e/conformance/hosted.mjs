// A tool server behind the official SDK's own OAuth router, which checks clients, redirects and PKCE. It prints its
// address. A line on standard input withdraws its access tokens.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";

const app = createMcpExpressApp();
const listener = await new Promise((resolve) => { const server = app.listen(0, "127.0.0.1", () => resolve(server)); });
const resource = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);

// The SDK's demo provider, with refresh tokens that work once.
class Provider extends DemoInMemoryAuthProvider {
  refreshes = 0;

  async exchangeAuthorizationCode(...parameters) {
    return { ...(await super.exchangeAuthorizationCode(...parameters)), refresh_token: (this.refresh = randomUUID()) };
  }

  async exchangeRefreshToken(client, token, _scopes, asked) {
    if (token !== this.refresh || asked?.href !== resource.href) throw new InvalidGrantError("spent, or for another resource");
    const code = `refresh ${++this.refreshes}`;
    this.codes.set(code, { client, params: { resource: asked, scopes: ["tools"] } });
    return this.exchangeAuthorizationCode(client, code);
  }

  verifyAccessToken(token) {
    return super.verifyAccessToken(token).catch(() => Promise.reject(new InvalidTokenError("unknown")));
  }
}
const provider = new Provider((asked) => asked?.href === resource.href);
await provider.clientsStore.registerClient({ client_id: "by-hand", client_secret: "typed", redirect_uris: [process.argv[2]] });

app.use(mcpAuthRouter({ provider, issuerUrl: new URL(resource.origin), resourceServerUrl: resource, scopesSupported: ["tools"] }));
const signedIn = requireBearerAuth({ verifier: provider, requiredScopes: ["tools"], resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource) });
app.post("/mcp", signedIn, async (request, response) => {
  const server = new McpServer({ name: "hosted", version: "1" });
  server.registerTool("get_me", {}, ({ authInfo }) => ({
    content: [{ type: "text", text: `client ${authInfo.clientId}, token ${authInfo.token}, refreshes ${provider.refreshes}` }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.all("/mcp", (_, response) => response.sendStatus(405));

console.log(resource.href);
for await (const _ of createInterface({ input: process.stdin })) {
  provider.tokens.clear();
  console.log("withdrawn");
}
process.exit();
