package aws

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/provider"
)

// codeOf returns the code of an error that AWS answered with, or "".
func codeOf(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return e.ErrorCode()
	}
	return ""
}

func isDeniedCode(code string) bool {
	return slices.Contains([]string{"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"}, code)
}

// isDenied reports whether the service refused the call for want of a permission.
// A refusal by STS to hand out credentials does not count: that error is nested in the service's.
func isDenied(err error) bool {
	return isDeniedCode(codeOf(err)) && !isCredentialFailure(err)
}

func isCredentialFailure(err error) bool {
	codes := []string{"AuthFailure", "ExpiredToken", "InvalidClientTokenId", "RequestExpired", "SignatureDoesNotMatch"}
	return err != nil && (slices.Contains(codes, codeOf(err)) || strings.Contains(err.Error(), "get identity: "))
}

func isThrottleCode(code string) bool {
	_, throttle := retry.DefaultThrottleErrorCodes[code]
	return throttle
}

// isRefusal reports whether AWS read the request and turned it down, so that nothing came of it.
func isRefusal(err error) bool {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || codeOf(err) == "" || isThrottleCode(codeOf(err)) {
		return false
	}
	status := response.HTTPStatusCode()
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusRequestTimeout
}

// explain says what went wrong without the SDK's wrapping, whose request id would change a status at every try.
func explain(err error) string {
	e, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err.Error()
	}
	text := describeFailure(e.ErrorCode(), e.ErrorMessage())
	if call, ok := errors.AsType[*smithy.OperationError](err); ok {
		return strings.ToLower(call.ServiceID) + ":" + call.OperationName + ": " + text
	}
	return text
}

func describeFailure(code, message string) string {
	message, _, _ = strings.Cut(message, " Encoded authorization failure message:")
	return strings.TrimSuffix(code+": "+message, ": ")
}

// classify says what a failed call in a launch proves.
func classify(err error) *provider.Error {
	code := codeOf(err)
	switch {
	case isThrottleCode(code):
		return &provider.Error{Kind: provider.Throttled, Code: code, Err: errors.New(explain(err))}
	case isCredentialFailure(err):
		return &provider.Error{Kind: provider.Refused, Code: code, Cause: cause.ControllerCredentials, Err: errors.New(explain(err))}
	case isRefusal(err):
		return &provider.Error{Kind: provider.Refused, Code: code, Cause: causeOf(code, err.Error()), Err: errors.New(explain(err))}
	}
	return &provider.Error{Kind: provider.Unknown, Code: code, Err: err}
}

const (
	codeSubnetFull      = "InsufficientFreeAddressesInSubnet"
	codeNoSpotRole      = "AuthFailure.ServiceLinkedRoleCreationNotPermitted"
	codeTemplateMissing = "InvalidLaunchTemplateName.NotFoundException"
)

// causeOf returns the cause that an error of a launch settles, or "".
func causeOf(code, message string) cause.ID {
	switch code {
	case "InsufficientInstanceCapacity", "InsufficientCapacity", "UnfulfillableCapacity", "Unsupported", "SpotMaxPriceTooLow":
		return cause.InsufficientCapacity
	case "MaxSpotInstanceCountExceeded", "VcpuLimitExceeded", "MaxFleetCountExceeded", "InstanceLimitExceeded", "VolumeLimitExceeded":
		return cause.QuotaExceeded
	case codeSubnetFull:
		return cause.SubnetIPExhausted
	case "InsufficientCidrBlocks":
		return cause.SubnetPrefixesFragmented
	case codeNoSpotRole:
		return cause.SpotRoleMissing
	case "InvalidBlockDeviceMapping", "InvalidSnapshot.NotFound":
		return cause.BlockDeviceInvalid
	case "InvalidUserData.Malformed":
		return cause.UserDataInvalid
	}
	if isDeniedCode(code) && !strings.Contains(message, "Not authorized for images") {
		return cause.ControllerPermissionDenied
	}
	return ""
}

// isProfileLag reports whether a message is EC2's for an instance profile that it does not know, or not yet.
func isProfileLag(message string) bool {
	return strings.Contains(message, "Invalid IAM Instance Profile")
}

// faultError is something wrong with a class, which its owner must fix. It becomes a False condition.
type faultError struct {
	reason, message string
}

func (f *faultError) Error() string { return f.message }

func isFault(err error) bool {
	_, ok := errors.AsType[*faultError](err)
	return ok
}

func faultf(reason, format string, args ...any) error {
	return &faultError{reason: reason, message: fmt.Sprintf(format, args...)}
}
