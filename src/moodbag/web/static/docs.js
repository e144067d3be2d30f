import { $, call, element, say, send } from "./page.js";

const api = await call("/openapi.json").catch((error) => {
  say(error.message);
  return { paths: {} };
});
const resolved = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema);
const json = (part) => part?.content["application/json"].schema;

function typeOf(schema) {
  const { type, anyOf, items, additionalProperties } = resolved(schema);
  if (anyOf) return [...new Set(anyOf.map(typeOf))].join(" or ");
  if (items) return `[${typeOf(items)}]`;
  return additionalProperties?.type ? `{label: ${additionalProperties.type}}` : type;
}

function fields(schema) {
  const { properties, required = [], items, anyOf } = resolved(schema);
  if (items) return fields(items);
  if (anyOf?.at(-1).type === "null") return fields(anyOf[0]);
  if (!properties) return "";
  const rows = Object.entries(properties).map(([name, field]) => {
    const type = element("small", {}, ` ${typeOf(field)}${required.includes(name) ? "" : ", optional"} `);
    return element("li", {}, element("code", {}, name), type, field.description?.replaceAll("`", "") ?? "", fields(field));
  });
  return element("ul", { className: "fields" }, ...rows);
}

function trial(path, request) {
  const shown = Object.entries(request?.properties ?? {}).filter(([, field]) => field.examples);
  const value = JSON.stringify(Object.fromEntries(shown.map(([name, field]) => [name, field.examples[0]])));
  const body = element("textarea", { className: "code", ariaLabel: `Body for ${path}`, value, hidden: !request });
  const output = element("pre", { hidden: true, ariaLive: "polite" });
  async function onclick() {
    try {
      const { ok, status, content } = await send(path, request && body.value);
      output.textContent = `${status}\n${JSON.stringify(content, null, 2)}`;
      output.hidden = false;
      output.scrollIntoView({ block: "nearest" });
      say(ok ? null : content.detail);
    } catch (error) {
      output.hidden = true;
      say(error.message);
    }
  }
  return element("div", {}, element("h3", {}, "Try it"), body, element("button", { onclick }, "Send"), output);
}

for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, { description, requestBody, responses }] of Object.entries(methods)) {
    const request = json(requestBody);
    const parts = request ? [element("h3", {}, "Request"), fields(request)] : [];
    const schemas = element("div", {}, ...parts, element("h3", {}, "Reply"), fields(json(responses[200])));
    const title = element("h2", {}, element("span", { className: "method" }, method.toUpperCase()), element("code", {}, path));
    const columns = element("div", { className: "grid" }, schemas, trial(path, request));
    $("routes").append(element("section", {}, title, element("p", {}, description), columns));
  }
}
