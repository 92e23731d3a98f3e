package playbook

import (
	"cmp"
	"fmt"

	"remit/internal/platform/fault"
	"remit/models"
)

// A run's messages are written with its agent's sight. Someone who sees less is told why it stopped in these words, which
// follow from a status and an error's code alone.

var (
	stoppedByStatus = map[models.Status]string{
		models.Skipped: "A person chose to skip it.",
		models.Expired: "Nobody decided on it in time.",
		models.Undone:  "It was taken back.",
		models.Refused: "It could not be made from the values at hand, or passed one of the playbook's limits.",
		models.Failed:  "It was tried, and did not work.",
	}
	stoppedByCode = map[fault.Code]string{
		fault.Forbidden:     "The playbook is not allowed to do that.",
		fault.NotFound:      "Something that it needs is not there.",
		fault.Conflict:      "It clashes with what is there already.",
		fault.Invalid:       "A value that it needs is missing, or does not fit.",
		fault.TooLarge:      "It passes a limit of size.",
		fault.RateLimited:   "It passes a limit on how often that may be done.",
		fault.Upstream:      "The service outside did not take it.",
		fault.NotConfigured: "It needs a secret or a provider that is not set.",
		fault.Unavailable:   "Something that it needs did not answer.",
	}
)

// outline replaces all that a run says with such words. Each step's Message is the code of its error, if it has one.
func outline(run *models.Run, steps []models.RunStep) {
	stopped := ""
	for i := range steps {
		step := &steps[i]
		if step.Result = ""; stoppedByStatus[step.Status] == "" {
			step.Message = ""
			continue
		}
		step.Message = cmp.Or(stoppedByCode[fault.Code(step.Message)], stoppedByStatus[step.Status])
		stopped = fmt.Sprintf("Step %s (%s) is %s. %s", step.Path, step.Tool, step.Status, step.Message)
	}
	switch {
	case run.Message == "":
	case run.Status == models.Waiting && run.Obstacle != "":
		run.Message = "The run cannot go on yet: its agent is paused or busy, or an admin has a change to accept."
	case run.Status == models.Broken:
		run.Message = cmp.Or(stopped, "The run passed one of the playbook's limits, or the playbook cannot run as it stands.")
	default:
		run.Message = stopped
	}
}
