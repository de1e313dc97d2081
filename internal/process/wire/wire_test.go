package wire

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hiploader/hiploader/hip/driver"
)

func TestErrorsKeepTheirTextAndIdentity(t *testing.T) {
	for _, inner := range []error{
		&driver.Fault{Kind: driver.Crash, Message: "null write", Frames: []driver.Frame{{Function: "f", Line: 3}}},
		&driver.UnavailableError{Reason: "no compiler", Remedy: "install one"},
		&driver.CompileError{Message: "failed", Log: "a.hip:1: error\nmore"},
		driver.Errorf(driver.NotFound, "no such kernel"),
	} {
		sent := fmt.Errorf("loading: %w", inner)
		received := decode(encode(sent))
		require.EqualError(t, received, sent.Error())
		require.Equal(t, inner, errors.Unwrap(received))
		require.True(t, Answered(received))
	}
}

func TestAFaultOfNoKnownKindIsAProtocolFault(t *testing.T) {
	require.Equal(t, driver.Protocol, driver.AsFault(decode(encode(&driver.Fault{Kind: "pass"}))).Kind)
}

func TestABrokenConnectionIsNoAnswer(t *testing.T) {
	require.False(t, Answered(decode(status.Error(codes.Unavailable, "EOF"))))
	require.NoError(t, decode(encode(nil)))
}

func TestABareCodeKeepsItsIdentity(t *testing.T) {
	require.ErrorIs(t, UnmarshalError(MarshalError(driver.NotSupported)), driver.NotSupported)
}
