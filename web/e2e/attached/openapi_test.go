package attached

import "testing"

func TestRowsOfEveryTypeAreAsOpenAPIDescribesThem(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	api := agent.Described("/agent/openapi.json")
	api.Call("customers_create", `{"values": {"name": "Cy", "tags": ["x", null], "scores": [1]}}`).Want(200)
	for _, table := range s.App("shop").TableNames() {
		api.Call(table+"_list", `{}`).Want(200)
		api.Call("summarize", `{"table": %q}`, table).Want(200)
	}
}
