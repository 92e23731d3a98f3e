package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK cannot tell an empty cursor from none, and drops what a tool says of Tasks. So the answer to each request
// for a page is also copied as it arrives, and those two things are read from the copy.

// listing is a server's tools.
type listing struct {
	tools []*sdk.Tool
	// tasksOnly names those that can be called only as tasks.
	tasksOnly []string
}

// emptyCursor stands for "" until a request is sent.
const emptyCursor = "\x00"

func (s *session) list(ctx context.Context) (all listing, err error) {
	params := &sdk.ListToolsParams{}
	for range maxTools {
		answer := &prefix{most: maxMessage}
		page, err := s.ListTools(context.WithValue(ctx, copyKey{}, answer), params)
		if params.Cursor == emptyCursor && all.endedBefore(page, err) {
			return all, nil
		} else if err != nil {
			return listing{}, err
		}
		raw := readPage(answer.String())
		for _, tool := range raw.Tools {
			if tool.Execution.TaskSupport == "required" {
				all.tasksOnly = append(all.tasksOnly, tool.Name)
			}
		}
		all.tools = append(all.tools, page.Tools...)
		switch {
		case len(all.tools) > maxTools:
			return listing{}, fmt.Errorf("its list passes the limit of %d tools", maxTools)
		case page.NextCursor != "":
			params = &sdk.ListToolsParams{Cursor: page.NextCursor}
		case raw.NextCursor != nil:
			params = &sdk.ListToolsParams{Cursor: emptyCursor}
		default:
			return all, nil
		}
	}
	return listing{}, fmt.Errorf("its list passes the limit of %d pages", maxTools)
}

// endedBefore knows the servers that mean the end by an empty cursor: given it back, they refuse it or start over.
func (l listing) endedBefore(page *sdk.ListToolsResult, err error) bool {
	if err != nil {
		refusal, answered := errors.AsType[*jsonrpc.Error](err)
		// Invalid params may come with a failing HTTP status, which the SDK reports in words of its own.
		return refusalIn(err, "tools/list") != nil || (answered && refusal.Code == jsonrpc.CodeInvalidParams)
	}
	return page.NextCursor == "" && len(page.Tools) == 0 ||
		len(page.Tools) > 0 && slices.ContainsFunc(l.tools, func(tool *sdk.Tool) bool { return tool.Name == page.Tools[0].Name })
}

// rawPage is what the SDK leaves out of a page.
type rawPage struct {
	NextCursor *string
	Tools      []struct {
		Name      string
		Execution struct{ TaskSupport string }
	}
}

// readPage finds the result in an answer, which is one message or a stream of events.
func readPage(answer string) rawPage {
	messages := []string{answer}
	for event := range strings.SplitSeq(strings.ReplaceAll(answer, "\r\n", "\n"), "\n\n") {
		var data strings.Builder
		for line := range strings.Lines(event) {
			if rest, ok := strings.CutPrefix(line, "data:"); ok {
				data.WriteString(rest)
			}
		}
		messages = append(messages, data.String())
	}
	for _, text := range messages {
		var message struct{ Result *rawPage }
		if _ = json.Unmarshal([]byte(text), &message); message.Result != nil { // a member of another type spoils no other
			return *message.Result
		}
	}
	return rawPage{}
}

// fresh keeps the SDK from answering a discovery with the previous one's list, and has it send an empty cursor.
func fresh(next sdk.MethodHandler) sdk.MethodHandler {
	type withCursor struct {
		*sdk.ListToolsParams
		Cursor string `json:"cursor"`
	}
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if params, ok := request.GetParams().(*sdk.ListToolsParams); ok && params != nil && params.Cursor == emptyCursor {
			request = &sdk.ClientRequest[*withCursor]{Session: request.GetSession().(*sdk.ClientSession), Params: &withCursor{ListToolsParams: params}}
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && list != nil {
			list.TTLMs = 0
		}
		return result, err
	}
}
