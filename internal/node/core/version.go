package core

import "runtime/debug"

// Version names this build: its module version, which Go takes from the tag or commit that it was built at.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
