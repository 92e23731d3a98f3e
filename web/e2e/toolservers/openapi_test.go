package toolservers_test

import (
	"context"
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/web/webtest"
)

func TestAServersOwnReferencesStillResolveInOpenAPI(t *testing.T) {
	tr := newTracker(t, false)
	schema := json.RawMessage(`{"type":"object","properties":{"id":{"$ref":"#/$defs/id"}},"$defs":{"id":{"type":"integer"}}}`)
	tr.add(&sdk.Tool{Name: "get_typed", InputSchema: schema, OutputSchema: schema}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		result := says("7")
		result.StructuredContent = json.RawMessage(`{"id":7}`)
		return result, nil
	})
	d := openDesk(t, tr)
	d.helper.Described("/agent/openapi.json").Call("get_typed", `{"id": 7}`).Want(200, `"structuredContent":{"id":7}`)
	output := d.helper.Do("GET", "/agent/openapi.json", "").At("components.schemas").Get("get_typed.output")
	webtest.Same(t, output.At("properties", "id", "$ref").Text, "#/components/schemas/get_typed.output/$defs/id")
}
