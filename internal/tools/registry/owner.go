package registry

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

func ownerSchema() *toolbox.Schema {
	return personSchema("owner", "Who decides (by default, anyone who may)")
}

// namedOwner returns whom the call names as its owner, or nil. An agent must not choose an easy approver.
func namedOwner(ctx context.Context, call *toolbox.Call) (*uuid.UUID, error) {
	if !call.Arguments.Get("owner").Given() {
		return nil, nil
	}
	owner, err := member(ctx, call, "owner")
	if err != nil {
		return nil, err
	}
	if call.Access.Playbook == nil && !owner.Allows(policy.DecideApprovals) {
		return nil, fault.New(fault.Forbidden, "%s may not decide approvals", owner.Person.Email).At("owner")
	}
	return &owner.Person.UID, nil
}

// giveOwner gives a message the owner that it names. One that has been held keeps the owner that it has, even if they
// have left since, so that an admin can still decide it.
func giveOwner(ctx context.Context, call *toolbox.Call) error {
	if call.Resumed {
		return sameOwner(ctx, call)
	}
	owner, err := namedOwner(ctx, call)
	if owner == nil {
		return err
	}
	if drafts := call.Action.OwnerUID; drafts != nil && *drafts != *owner {
		return fault.Field("owner", "is not the owner that the call already names; name only one")
	}
	call.Action.OwnerUID = owner
	return nil
}

// sameOwner refuses an edit that names another owner.
func sameOwner(ctx context.Context, call *toolbox.Call) error {
	named := strings.ToLower(strings.TrimSpace(call.Arguments.Get("owner").Text))
	if named == "" || call.Action.OriginalArguments == "" {
		return nil
	}
	var same int64
	err := call.State.Gorm(ctx).Model(&models.Person{}).Where("uid = ? AND ? IN (email, uid::text)", call.Action.OwnerUID, named).Count(&same).Error
	if err == nil && same == 0 {
		err = fault.Field("owner", "cannot be changed by an edit")
	}
	return err
}
