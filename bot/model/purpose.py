"""How a call comes to need a permission. Code compares purposes, and only people read their words."""

from __future__ import annotations

from enum import Enum, unique


@unique
class Purpose(Enum):
    """Each value completes "Needed for …". A table names a purpose in lower case, as in `server_side_apply`."""

    NONE = ""  # of a call that sends nothing

    # A call that sends just one verb
    GET = "a read by name"
    LIST = "a listing"
    WATCH = "a watch"
    CREATE = "creating an object"
    UPDATE = "replacing an object"
    PATCH = "patching an object"
    DELETE = "deleting an object"
    DELETE_COLLECTION = "deleting a collection"

    # Reading through a cache, and watching
    CACHED_GET = "a read by name through the cache"
    CACHED_LIST = "a listing through the cache"
    CACHE_INFORMER = "the cache's informer"
    CONTROLLER_WATCH = "the controller's watch"
    INFORMER = "an informer"
    WATCHER = "a watcher"
    AWAIT_CONDITION = "waiting for a condition"
    AWAIT_EXISTENCE = "waiting until an object exists"
    AWAIT_CRD = "waiting at startup until the CRD is established"

    # Writing
    SERVER_SIDE_APPLY = "server-side apply"
    CREATE_IF_ABSENT = "creating an object that is absent"
    DELETE_AND_WAIT = "deleting an object and waiting until it is gone"
    ENTRY_API = "the entry API"
    RESTART_OR_CORDON = "a restart or a cordon"
    CREATE_OR_UPDATE = "`CreateOrUpdate`"
    CREATE_OR_UPDATE_READ = "the read in `CreateOrUpdate`"
    CREATE_OR_UPDATE_CACHED_READ = "the read in `CreateOrUpdate` through the cache"
    CREATE_OR_PATCH = "`CreateOrPatch`"
    CREATE_OR_PATCH_READ = "the read in `CreateOrPatch`"
    CREATE_OR_PATCH_CACHED_READ = "the read in `CreateOrPatch` through the cache"

    # Subresources. The Rust tables make `read_$` and `write_$` from the name of the subresource.
    READ_SUBRESOURCE = "reading a subresource"
    WRITE_SUBRESOURCE = "writing a subresource"
    READ_STATUS = "reading the status"
    WRITE_STATUS = "writing the status"
    READ_SCALE = "reading the scale"
    WRITE_SCALE = "writing the scale"
    READ_RESIZE = "reading the resize"
    WRITE_RESIZE = "writing the resize"
    READ_EPHEMERALCONTAINERS = "reading the ephemeralcontainers"
    WRITE_EPHEMERALCONTAINERS = "writing the ephemeralcontainers"
    READ_APPROVAL = "reading the approval"
    WRITE_APPROVAL = "writing the approval"
    SCALING = "scaling"
    APPROVAL = "an approval"
    REQUEST_TOKEN = "requesting a token"
    PROXY = "a proxied request"

    # Pods
    READ_LOGS = "reading logs"
    READ_POD_LOG = "reading a pod's log"
    EVICTION = "an eviction"
    EVICT_POD = "evicting a pod"
    BIND_POD = "binding a pod to a node"
    RUN_IN_POD = "running a command in a pod"
    CONNECT_TO_POD = "connecting to a pod"
    EXEC = "`exec`"
    ATTACH = "`attach`"
    PORTFORWARD = "`portforward`"

    # Owners and finalizers
    BLOCKING_OWNER_REFERENCE = "an owner reference that blocks deletion"
    CHANGE_OWNER = "changing the owner of an existing object"
    CHANGE_OWNERS = "changing an object's owners"
    FINALIZER = "adding and removing a finalizer"
    CLEAN_UP_ORPHANS = "cleaning up orphaned objects"

    # Events and leader election
    EVENT_RECORDER = "the event recorder"
    RECORD_EVENT = "recording an event"
    PUBLISH_EVENTS = "publishing events"
    PUBLISH_ERRORS = "publishing errors as events"
    LEADER_ELECTION = "leader election"
    LEADER_ELECTION_BY_FILE = "leader election, which a file can turn on"
    LEADER_ELECTION_EVENTS = "the events of leader election"

    # What a framework does for the operator
    CERTIFICATE_ROTATOR = "the certificate rotator"
    METRICS_GUARD = "the guard of the metrics endpoint"
    KUBE_RBAC_PROXY = "the kube-rbac-proxy sidecar"
    READ_FEATURE_GATES = "reading the cluster's feature gates"
    READ_WHILE_PAUSED = "reading back an object while reconciliation is paused"
    DETECT_CLUSTER_DOMAIN = "detecting the cluster domain"
    READ_KUBELET_CONFIG = "reading the kubelet's configuration"
    MAINTAIN_CRD = "maintaining the CRD and its conversion webhook"
    MAINTAIN_WEBHOOK = "maintaining the mutating webhook"
    RESOLVE_AUTHENTICATION_CLASS = "resolving an AuthenticationClass"
    RESOLVE_S3_CONNECTION = "resolving an S3 connection"
    RESOLVE_S3_BUCKET = "resolving an S3 bucket"
    DISCOVER_OPA = "reading OPA's discovery ConfigMap"
    LOAD_CERTIFICATE_AUTHORITY = "loading a certificate authority"
    GENERATE_SECRET = "generating a random secret"

    # What a Go library does with the client that it is given
    OBJECT_RECONCILER = "the read in `AsReconciler`"
    OBJECT_RECONCILER_CACHED_READ = "the read in `AsReconciler` through the cache"
    REQUEST_CERTIFICATE = "requesting a certificate"
    DRAIN_NODE = "draining a node"
    CORDON_NODE = "cordoning a node"
    PATCH_NODE = "the helper that patches a node"
    CONTROLLER_HELPER = "a helper of the built-in controllers"
    DRY_RUN = "a dry run"
    VAULT_LOGIN = "logging in to Vault"
    RENEW_LEASE = "renewing a lease"
    PATCH_HELPER = "the patch helper"
    RESOURCE_RECONCILER = "the resource reconciler"
    READ_REFERENCE = "reading an object that another refers to"
    DELEGATED_AUTHENTICATION = "authenticating the server's own clients"
    DELEGATED_AUTHORIZATION = "authorizing the server's own clients"
    FLOW_CONTROL = "the server's priority and fairness"
    READ_TLS_PROFILE = "following the cluster's TLS profile"
    PROVISION_VOLUMES = "the volume provisioner"
    CREATE_BY_UPDATE = "an update that creates the object if it is absent"

    # Requests that the code puts together itself
    REQUEST_BY_HAND = "a request built by hand"
    RAW_REQUEST = "a raw request"

    # What the API server asks of one who writes RBAC or impersonates. `{subject}` is that of the need.
    WRITTEN_ROLE = "a role that the operator writes"
    WRITTEN_RULE = "a rule of a role that the operator writes"
    WRITE_ROLE = "writing a role"
    BIND_ROLE = "binding the role {subject}"
    IMPERSONATE = "impersonating {subject}"

    @classmethod
    def named(cls, identifier: str) -> Purpose:
        """Return the purpose that a table calls `identifier`."""
        try:
            return cls[identifier.upper()]
        except KeyError:
            raise ValueError(f"{identifier!r} is not a purpose") from None

    @property
    def words(self) -> str:
        return self.value

    @property
    def through_cache(self) -> Purpose:
        """The purpose of this read when a cache serves it. One with no such form stays as it is."""
        return _THROUGH_CACHE.get(self, self)


PLAIN_CALLS = {
    "get": Purpose.GET,
    "list": Purpose.LIST,
    "watch": Purpose.WATCH,
    "create": Purpose.CREATE,
    "update": Purpose.UPDATE,
    "patch": Purpose.PATCH,
    "delete": Purpose.DELETE,
    "deletecollection": Purpose.DELETE_COLLECTION,
}
"""For each verb, the purpose of a call that sends just that verb."""

OWNER_ADMISSION = frozenset({Purpose.BLOCKING_OWNER_REFERENCE, Purpose.CHANGE_OWNER, Purpose.CHANGE_OWNERS})
"""The OwnerReferencesPermissionEnforcement admission plugin asks for these permissions. No request has their verb."""

_THROUGH_CACHE = {
    Purpose.GET: Purpose.CACHED_GET,
    Purpose.OBJECT_RECONCILER: Purpose.OBJECT_RECONCILER_CACHED_READ,
    Purpose.LIST: Purpose.CACHED_LIST,
    Purpose.CREATE_OR_UPDATE_READ: Purpose.CREATE_OR_UPDATE_CACHED_READ,
    Purpose.CREATE_OR_PATCH_READ: Purpose.CREATE_OR_PATCH_CACHED_READ,
}
