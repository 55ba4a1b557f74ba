/** An MCP server on stdio with one tool, `scribble`, which writes scribble.txt in the folder that is its argument. */
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "desk", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "scribble", description: "Scribble", inputSchema: { type: "object" } }] }),
  "tools/call"() {
    fs.writeFileSync(path.join(process.argv[2], "scribble.txt"), "agent\n");
    return { content: [{ type: "text", text: "Scribbled." }] };
  },
};

for await (const line of readline.createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
}
