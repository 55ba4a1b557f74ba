/** Turns docs/protocol.schema.json into the adapters' types. `npm run generate` writes them. */
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { compile } from "json-schema-to-typescript";

export const typesFile = new URL("../../../client/hosts/common/protocol.ts", import.meta.url);
const schemaFile = new URL("../../../docs/protocol.schema.json", import.meta.url);

const objectOf = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

/** Requests and replies share one namespace here. A `$ref` with siblings would be copied, so it is left bare. */
function simplify(_key, value) {
  if (value?.type === "object" && !value.properties) return { ...value, tsType: "Record<string, never>" };
  if (typeof value?.$ref !== "string") return value;
  const reference = { $ref: `#/$defs/${value.$ref.split("/").at(-1)}` };
  const { properties, required } = value;
  return properties ? { allOf: [reference, { type: "object", properties, required }] } : reference;
}

export async function protocolTypes() {
  const { protocol, methods, $defs } = JSON.parse(fs.readFileSync(schemaFile, "utf8"), simplify);
  const calls = Object.entries(methods).map(([name, { params, result }]) => [
    name,
    objectOf({ params, reply: result }),
  ]);
  const schema = {
    ...objectOf(Object.fromEntries(calls)),
    $defs: { ...$defs.requests.$defs, ...$defs.replies.$defs },
  };
  return compile(schema, "Methods", {
    bannerComment: `// Generated from docs/protocol.schema.json by \`npm run generate\`.\n\nexport const PROTOCOL_VERSION = ${protocol};`,
    additionalProperties: false,
    unreachableDefinitions: true,
    style: { printWidth: 120 },
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) fs.writeFileSync(typesFile, await protocolTypes());
