// Package static holds the files that pages load. htmx, Lucide's icons and the typeface Inter are vendored, with their licences.
//
// The files of css/ are served as one stylesheet, in the order of their names, so the numbered ones that all pages share
// come first. Those of js/ are served as one script, each in a scope of its own. Every page works without it.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
)

//go:embed css js icons *.js *.svg *.woff2 *.LICENSE
var embedded embed.FS

// read yields the files that match a pattern, in the order of their names.
func read(pattern string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		names, _ := fs.Glob(embedded, pattern) // the patterns are literals, and embedded files cannot fail
		for _, name := range names {
			if content, _ := embedded.ReadFile(name); !yield(name, content) {
				return
			}
		}
	}
}

var served = sync.OnceValue(func() map[string][]byte {
	files := maps.Collect(read("*.*"))
	for _, content := range read("css/*.css") {
		files["remit.css"] = append(files["remit.css"], content...)
	}
	for name, content := range read("js/*.js") {
		files["remit.js"] = fmt.Appendf(files["remit.js"], "// %s\n(() => {\n%s})();\n", name, content)
	}
	return files
})

// File returns what is served under /static by that name.
func File(name string) (content []byte, found bool) {
	content, found = served()[name]
	return content, found
}

// version changes whenever any of the files does.
var version = sync.OnceValue(func() string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(served())) {
		digest.Write(served()[name])
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
})

// Path is a file's address, which a browser may cache for good.
func Path(name string) string { return "/static/" + name + "?v=" + version() }

var shapes = sync.OnceValue(func() map[string]string {
	shapes := map[string]string{}
	for name, content := range read("icons/*.svg") {
		_, svg, _ := strings.Cut(string(content), "<svg")
		_, inside, _ := strings.Cut(strings.ReplaceAll(svg, "</svg>", ""), ">")
		shapes[strings.TrimSuffix(strings.TrimPrefix(name, "icons/"), ".svg")] = strings.Join(strings.Fields(inside), " ")
	}
	return shapes
})

// Icon returns the shapes inside one of the files of icons/, which are copied unchanged from lucide-static.
func Icon(name string) (svg string, found bool) {
	svg, found = shapes()[name]
	return svg, found
}
