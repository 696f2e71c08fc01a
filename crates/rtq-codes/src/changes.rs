//! # Changing a query
//!
//! These codes appear when an edited query doesn't fit the state in its checkpoint. [Changing a
//! query](../operate/changing-a-query.md) shows how to keep or reset that state.

/// (spec) The checkpoint has no state for a new stateful step, which would start empty in the
/// middle of the stream. To accept that, add the `reset` that the message gives.
pub const STATEFUL_OPERATOR_ADDED: &str = "STATEFUL_OPERATOR_ADDED";

/// (spec) The checkpoint has state for a step that the query no longer has. Put the step back, or
/// add the `reset` that the message gives.
pub const STATEFUL_OPERATOR_REMOVED: &str = "STATEFUL_OPERATOR_REMOVED";

/// (spec) The edit changes the keys that a step's state is stored under. Undo it, or reset that
/// step's state.
pub const STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE: &str = "STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE";

/// (spec) The edit changes what a step or a Python state variable stores for each key. Undo it, or
/// migrate or reset the state as the message says.
pub const STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE: &str = "STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE";

/// (spec) A step has open windows that append mode hasn't emitted, and update mode might never emit
/// them. Keep append mode, or reset that step's state.
pub const STATE_OUTPUT_MODE_NOT_COMPATIBLE: &str = "STATE_OUTPUT_MODE_NOT_COMPATIBLE";

/// (spec) A step has stored times that were computed in another time zone. Keep the earlier zone,
/// or reset that step's state.
pub const STATE_TIME_ZONE_NOT_COMPATIBLE: &str = "STATE_TIME_ZONE_NOT_COMPATIBLE";

/// (spec) A Python processor no longer declares a state variable that the checkpoint has. Declare
/// it again, or delete it as the message says.
pub const STATE_VARIABLE_REMOVED: &str = "STATE_VARIABLE_REMOVED";

/// (fatal) A group that release 0.1.0 stored could go on under a second key. Add one of the resets
/// that the message gives.
pub const STATE_KEYS_READ_DIFFERENTLY: &str = "STATE_KEYS_READ_DIFFERENTLY";

/// (spec) `reset` names a step that doesn't exist, or that has no state of that kind. Correct the
/// name.
pub const UNKNOWN_STATEFUL_STEP: &str = "UNKNOWN_STATEFUL_STEP";

/// (spec) `checkpointLocation` has changed, and the query's offsets and state are at the old one.
/// Add a `reset` with `fromLocation` to move them, or with `toStartingOffsets: true` to leave them.
pub const CHECKPOINT_LOCATION_CHANGED: &str = "CHECKPOINT_LOCATION_CHANGED";

/// (warning) The edited field counts only at a query's first start, or belongs to a reset that has
/// been applied. To apply it, add a `reset` with a new `id`.
pub const EDIT_HAS_NO_EFFECT: &str = "EDIT_HAS_NO_EFFECT";

/// (spec) The version that the edit is compared with is not valid, so its state is unknown. Compare
/// with the version that is running.
pub const INVALID_EARLIER_VERSION: &str = "INVALID_EARLIER_VERSION";

/// (warning) The file given to `rtq validate --against` has no query of this name, so the query is
/// taken to be new.
pub const NO_EARLIER_VERSION: &str = "NO_EARLIER_VERSION";
