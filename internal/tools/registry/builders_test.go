package registry

import (
	"maps"
	"slices"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

func TestTheCatalogAndTheBuildersAgree(t *testing.T) {
	named := slices.Sorted(slices.Values(catalog.RegistryTools()))
	if built := slices.Sorted(maps.Keys(builders)); !slices.Equal(built, named) {
		t.Fatalf("the catalog names %v, but there are builders for %v", named, built)
	}
	for name, build := range builders {
		tool := build(kit{access: policy.Authority(&catalog.App{})})
		if tool.Kind == "" || tool.Risk == "" || tool.Title == "" || tool.Input == nil || tool.Run == nil {
			t.Errorf("%s lacks a kind, a risk, a title, a schema or its work", name)
		}
		if tool.Kind.Is().Outbound != catalog.IsOutbound(name) {
			t.Errorf("%s is of the kind %s, but the catalog says that outbound is %t", name, tool.Kind, catalog.IsOutbound(name))
		}
	}
}
