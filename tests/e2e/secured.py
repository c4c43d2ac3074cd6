"""A broker with a listener for each kind of login, and the authorizer on."""

import re
from collections import namedtuple

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from support.broker import Cluster
from support.certificates import Authority
from support.token_server import AUDIENCE, Signer
from support.worker import ROOT

USER = "worker"
PASSWORD = "right-Pa55word"
SCRAM = ["SCRAM-SHA-256", "SCRAM-SHA-512"]
MODULES = "org.apache.kafka.common.security"

Acl = namedtuple("Acl", "kind name operation is_needed")


def sasl_settings(signer):
    settings = {
        "sasl.enabled.mechanisms": ",".join(["PLAIN", "OAUTHBEARER", *SCRAM]),
        "plain.sasl.jaas.config": f'{MODULES}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
        "oauthbearer.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker";',
        "oauthbearer.sasl.server.callback.handler.class": f"{MODULES}.oauthbearer."
        "OAuthBearerValidatorCallbackHandler",
        "oauthbearer.connections.max.reauth.ms": 3_600_000,  # So that a connection ends with its token.
        "sasl.oauthbearer.jwt.validator.class": f"{MODULES}.oauthbearer.BrokerJwtValidator",
        "sasl.oauthbearer.jwks.endpoint.url": signer.key_set.as_uri(),
        "sasl.oauthbearer.expected.audience": AUDIENCE,
    }
    for mechanism in SCRAM:
        settings[f"{mechanism.lower()}.sasl.jaas.config"] = f"{MODULES}.scram.ScramLoginModule required;"
    return {f"listener.name.sasl.{name}": value for name, value in settings.items()}


class SecuredCluster(Cluster):
    """Every login gives USER. The plain listener, and TLS without a certificate, give a super user."""

    def __init__(self, folder):
        self.authority = Authority(folder / "trusted")
        self.signer = Signer(folder)
        self.identity = self.authority.issue("server")
        key_store = folder / "server.pem"
        key_store.write_text("".join(file.read_text() for file in self.identity))
        super().__init__(
            listeners={"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL"},
            properties={
                "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users": "User:ANONYMOUS",
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": key_store,
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": self.authority.certificate,
                "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
                "listener.name.mutual.ssl.client.auth": "required",
                **sasl_settings(self.signer),
            },
            jvm_options=[f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self.signer.key_set.as_uri()}"],
            format_args=[f"--add-scram={name}=[name={USER},password={PASSWORD}]" for name in SCRAM],
        )


def documented_acls(command=None):
    """A worker's ACLs in docs/security.md, or the command's: an entry for each operation."""
    page = (ROOT / "docs" / "security.md").read_text()
    start = rf"\| `{command}` " if command else ""
    rows = re.findall(
        rf"^{start}\| (Topic|Group|TransactionalId) \| `(.+?)`.*?\| (.*?) \|(.*?)\|$", page, re.MULTILINE
    )
    return [
        Acl(kind, name, operation, is_needed)
        for kind, name, needed, optional in rows
        for is_needed, operations in ((True, needed), (False, optional))
        for operation in re.findall(r"\w+", operations)
    ]


def resource_name(pipe, name):
    names = {"input.topics": pipe.input, "output.topic": pipe.output, "errors.topic": pipe.dlq}
    return names.get(name, name.replace("GROUP", pipe.group))


def grant(pipe, acls):
    kinds = {"Topic": "TOPIC", "Group": "GROUP", "TransactionalId": "TRANSACTIONAL_ID"}
    bindings = [
        AclBinding(
            ResourceType[kinds[kind]],
            resource_name(pipe, name),
            ResourcePatternType.PREFIXED if name.endswith(".") else ResourcePatternType.LITERAL,
            f"User:{USER}",
            "*",
            AclOperation[re.sub(r"\B([A-Z])", r"_\1", operation).upper()],
            AclPermissionType.ALLOW,
        )
        for kind, name, operation, _ in acls
    ]
    for future in pipe.kafka.admin.create_acls(bindings).values():
        future.result(60)
    # The broker applies changes in order, so once it has this topic it has the ACLs.
    pipe.kafka.create_topic()
