package models

// Kind says what sort of thing an action does. Its tool declares it, and the log stores it, so that nothing has to go by
// a tool's name. It is empty for the refused call of a tool that the caller does not hold.
type Kind string

const (
	KindRead Kind = "read"
	// KindSlowRead shows rows to a model, and answers running if that outlasts its caller's patience.
	KindSlowRead Kind = "slow_read"
	// KindWait spends its time waiting, and holds no database connection meanwhile.
	KindWait Kind = "wait"

	KindWrite     Kind = "write"
	KindScript    Kind = "script"
	KindChangeset Kind = "changeset"
	KindUndo      Kind = "undo"

	KindTask         Kind = "task"
	KindNotification Kind = "notification"
	KindChart        Kind = "chart"
	KindShare        Kind = "share"
	KindDraft        Kind = "draft"
	KindQuestion     Kind = "question"
	// KindHeldQuestion becomes a question once a person has approved that it be asked.
	KindHeldQuestion Kind = "held_question"

	// KindMessage is email, Slack or SMS, and KindRequest an agent's own request by HTTP.
	KindMessage Kind = "message"
	KindRequest Kind = "request"
	// KindForward is an endpoint's request, and KindRemote the call of a tool server's tool.
	KindForward Kind = "forward"
	KindRemote  Kind = "remote"

	// These are entries that no tool makes.
	KindAdmin     Kind = "admin"
	KindImport    Kind = "import"
	KindPruning   Kind = "pruning"
	KindModelTurn Kind = "model_turn"
	KindKey       Kind = "key"
)

// Traits is how the actions of one kind are run, approved, expired, undone and shown.
type Traits struct {
	// ReadOnly ones change nothing, are never held, and run outside any transaction. All others run under a savepoint
	// that the gate may roll back, so they leave whatever is outside the database to a job.
	ReadOnly bool
	// WritesRows ones write to whichever of the app's tables their arguments or their script choose.
	WritesRows bool
	// Outside ones have such a job, and may still be running when the call answers.
	Outside bool
	// Outbound ones wait for a person unless a graduation covers them, and cannot be recalled once they have left.
	Outbound bool
	// Answered ones always wait, for an answer and not for an approval. One that expires has run, with no answer.
	Answered bool
	// Revocable ones can be undone though they write no row.
	Revocable bool
	// Letter ones are shown as their reader would get them. Their result holds no row, so nothing in it is hidden.
	Letter bool
	// AnyScope ones are not bound by a playbook's scope.
	AnyScope bool
	// ByAdmin ones list what an admin changed in place of arguments.
	ByAdmin bool
}

var traits = map[Kind]Traits{
	KindRead:         {ReadOnly: true},
	KindSlowRead:     {ReadOnly: true},
	KindWait:         {ReadOnly: true},
	KindWrite:        {WritesRows: true},
	KindScript:       {WritesRows: true},
	KindChangeset:    {WritesRows: true},
	KindUndo:         {WritesRows: true},
	KindTask:         {AnyScope: true},
	KindShare:        {Revocable: true},
	KindQuestion:     {Answered: true, Letter: true},
	KindHeldQuestion: {Letter: true},
	KindMessage:      {Outside: true, Outbound: true, Letter: true},
	KindRequest:      {Outside: true, Outbound: true},
	KindForward:      {Outside: true},
	KindRemote:       {Outside: true},
	KindAdmin:        {ByAdmin: true},
	KindImport:       {ByAdmin: true},
	KindPruning:      {ByAdmin: true},
}

// Is returns the kind's traits.
func (k Kind) Is() Traits { return traits[k] }
