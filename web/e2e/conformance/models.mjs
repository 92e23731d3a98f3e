// Asks the mock providers through the official SDKs, streamed and whole, and prints what each SDK made of the answer.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const { MODEL_API: api, MODEL_URL: url, MODEL_KEY: apiKey, MODEL: model } = process.env;
const [name, schema, text] = ["sum", { type: "object", properties: {} }, "Hello"];
const openai = new OpenAI({ apiKey, baseURL: `${url}/v1`, maxRetries: 0 });

const apis = {
  messages: {
    client: new Anthropic({ apiKey, baseURL: url, maxRetries: 0 }).messages,
    request: { max_tokens: 100, tools: [{ name, input_schema: schema }], messages: [{ role: "user", content: text }] },
    end: (stream) => stream.finalMessage(),
    read: ({ content, usage }) => [content.find((b) => b.text).text, JSON.stringify(content.at(-1).input), usage.output_tokens],
  },
  responses: {
    client: openai.responses,
    request: {
      max_output_tokens: 100,
      store: false,
      tools: [{ type: "function", name, parameters: schema, strict: false }],
      input: [{ type: "message", role: "user", content: text }],
    },
    end: (stream) => stream.finalResponse(),
    read: ({ output, usage }) => [output[1].content[0].text, output.at(-1).arguments, usage.output_tokens],
  },
  completions: {
    client: openai.chat.completions,
    request: { tools: [{ type: "function", function: { name, parameters: schema } }], messages: [{ role: "user", content: text }] },
    streamed: { stream_options: { include_usage: true } },
    end: (stream) => stream.finalChatCompletion(),
    read: ({ choices: [{ message }], usage }) => [message.content, message.tool_calls[0].function.arguments, usage.completion_tokens],
  },
};

const { client, request, streamed, end, read } = apis[api];
console.log(...read(await client.create({ model, ...request })));
console.log(...read(await end(client.stream({ model, ...request, ...streamed }))));
await client.create({ ...request, model: "other" }).catch((error) => console.log(error.constructor.name, error.message.includes("not found")));
