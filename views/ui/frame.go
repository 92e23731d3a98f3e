package ui

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

// Frame is what every page knows of its request.
type Frame struct {
	URL    *url.URL
	Zone   *time.Location
	Person *models.Person
	// Viewers is the person's access to each of their apps, and Viewer to the one that the page is in.
	Viewers []*policy.Access
	Viewer  *policy.Access
	// LastApp is the address of the app that the person was last in, if their browser remembers it.
	LastApp string
	Counts
	// Flashes say what has just been done, and Problems why it was not.
	Flashes, Problems []string
	// Unsaved is what was typed in a form that can no longer be shown.
	Unsaved url.Values
}

// Counts are the held actions that are a person's to decide, and their unread notifications. The top bar polls
// for them, so they also say what is paused.
type Counts struct {
	Waiting, Unread int
	AllPaused       bool
	// Pauses stands for all that is paused, and is empty if nothing is.
	Pauses string
}

// String is how a page tells the server which counts it shows.
func (c Counts) String() string {
	return strings.TrimSuffix(strconv.Itoa(c.Waiting)+"-"+strconv.Itoa(c.Unread), "-0") + c.Pauses
}

type frameKey struct{}

// WithFrame returns the context to render a page in.
func WithFrame(ctx context.Context, f *Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, f)
}

func FrameOf(ctx context.Context) *Frame { return ctx.Value(frameKey{}).(*Frame) }

// AppPath is the address of one of an app's pages.
func AppPath(app *catalog.App, parts ...string) string {
	path := "/apps/" + app.Slug
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return path
}

// Here is the address of a page of the current app.
func Here(ctx context.Context, parts ...string) string {
	return AppPath(FrameOf(ctx).Viewer.App, parts...)
}

func Viewer(ctx context.Context) *policy.Access { return FrameOf(ctx).Viewer }

// WithQuery is the page's own query at another path, or its own, with some parameters set or, if empty, removed.
func WithQuery(ctx context.Context, path string, pairs ...string) string {
	query := FrameOf(ctx).URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	if path == "" {
		path = FrameOf(ctx).URL.Path
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func Param(ctx context.Context, name string) string { return FrameOf(ctx).URL.Query().Get(name) }

// ChatAgents lists the agents with which a person may chat.
func ChatAgents(viewer *policy.Access) (names []string) {
	for _, agent := range viewer.App.Agents {
		if viewer.Allows(policy.ChatWith(agent.Name)) {
			names = append(names, agent.Name)
		}
	}
	return names
}

// WithNext adds to a path where its form should lead.
func WithNext(path, next string) string {
	if next == "" {
		return path
	}
	return path + "?" + url.Values{"next": {next}}.Encode()
}

// UnsentField holds, sealed, a form that was sent after its sign-in had ended. UnsentPath shows it.
const UnsentField, UnsentPath = "_unsent", "/unsent"

// ConnectionsPath is the page of the clients that have connected by OAuth.
const ConnectionsPath = "/settings/account/connections"

// ToolServersPath is the page of the organization's tool servers.
const ToolServersPath = "/settings/tool-servers"

// SourcesPath lists the databases that the organization has connected.
const SourcesPath = "/settings/sources"
