package script

import (
	"errors"
	"maps"
	"slices"
	"time"
	_ "time/tzdata" // a child has no ZONEINFO, and its machine may have no zones

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"remit/internal/access/catalog"
)

// run is one execution of a script, inside a child. All that the script can reach is made anew for it.
type run struct {
	job    job
	zone   *time.Location
	now    time.Time
	parent func(question) answer
}

func textDict(texts map[string]string) *starlark.Dict {
	dict := starlark.NewDict(len(texts))
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		_ = dict.SetKey(starlark.String(name), starlark.String(texts[name])) // a string is always a key
	}
	return dict
}

func (r *run) globals() starlark.StringDict {
	now := moment{catalog.TypeTimestamp, r.now}
	globals := starlark.StringDict{
		"db":    r.db(),
		"now":   now,
		"today": now.date(),
		"caller": starlarkstruct.FromStringDict(starlark.String("caller"), starlark.StringDict{
			"agent": textOrNone(r.job.Caller.Agent),
			"email": textOrNone(r.job.Caller.Email),
			"uid":   textOrNone(r.job.Caller.UID),
			"scope": textDict(r.job.Caller.Scope),
		}),
	}
	for name, body := range map[string]func(call) (starlark.Value, error){
		"fail": fail, "decimal": toDecimal, "date": r.toDate, "timestamp": r.toTimestamp,
		"sum": sum, "round": round, "abs": abs, "int": toInt, "min": extreme, "max": extreme, "sorted": sorted,
		compareName: compareOperands, literalName: toDecimal, divisorName: divisor, searchName: searchMethod,
	} {
		globals[name] = builtin(name, body)
	}
	return globals
}

func textOrNone(text string) starlark.Value {
	if text == "" {
		return starlark.None
	}
	return starlark.String(text)
}

func (r *run) execute() outcome {
	program, mistake := compile(r.job.Source)
	if mistake != nil {
		return outcome{Ending: broke, Failure: *mistake}
	}
	handle, value, err := r.callHandle(program)
	if err != nil {
		return failure(err, located(err))
	}
	result, err := encodeJSON(value)
	if err != nil {
		return failure(err, mistakeAt(handle.Position(), "the result of handle: "+err.Error()))
	}
	return outcome{Ending: returned, Result: result}
}

func failure(err error, mistake *Error) outcome {
	end := outcome{Ending: broke, Failure: *mistake}
	if _, ok := errors.AsType[refusal](err); ok {
		end.Ending = refused
	} else if errors.Is(err, errTooLarge) || errors.Is(err, errTooManyRows) {
		end.Ending = overran
	}
	return end
}

func (r *run) callHandle(program *starlark.Program) (handle *starlark.Function, result starlark.Value, err error) {
	if r.zone, err = time.LoadLocation(r.job.Zone); err != nil {
		return nil, nil, err
	}
	r.now = time.UnixMicro(r.job.NowMicros).In(r.zone)
	input, err := r.dict(r.job.Input)
	if err != nil {
		return nil, nil, err
	}
	thread := &starlark.Thread{}
	defined, err := program.Init(thread, r.globals())
	if err != nil {
		return nil, nil, err
	}
	handle = defined[entryPoint].(*starlark.Function)
	result, err = starlark.Call(thread, handle, starlark.Tuple{input}, nil)
	return handle, result, err
}
