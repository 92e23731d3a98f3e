// A scripted model, which goes by the conversation alone: it lists the orders, cancels the first, and says how that ended.
import { Usage } from "@openai/agents";

function next(results) {
  const call = (name, input) => ({ type: "function_call", callId: `call_${results.length}`, name, arguments: JSON.stringify(input), status: "completed" });
  if (results.length === 0) return call("orders_list", {});
  const { rows } = results[0].result;
  if (results.length === 1) return call("orders_update", { uid: rows[0].uid, values: { status: "cancelled" } });
  const text = `Of ${rows.map((row) => row.item)}: ${JSON.stringify(results[1])}`;
  return { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text }] };
}

export const model = {
  async getResponse({ input }) {
    const results = [input].flat().filter((item) => item.type === "function_call_result").map((item) => JSON.parse(item.output.text));
    return { usage: new Usage(), output: [next(results)] };
  },
};
