"""Finds a deployed stack's API, and signs requests to it with the user's AWS credentials."""

import boto3
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from pollhook_cli.failure import ExitCode, Failure
from pollhook_cli.remote.client import Client


def deployed_client(stack: str) -> Client:
    try:
        aws = boto3.Session()
        cloudformation = aws.client("cloudformation", config=Config(connect_timeout=5, retries={"max_attempts": 2}))
        described = cloudformation.describe_stacks(StackName=stack)["Stacks"][0]
    except (BotoCoreError, ClientError) as error:
        raise Failure(f"cannot look up the stack {stack}: {error}", ExitCode.UNREACHABLE) from None
    outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
    if "ApiUrl" not in outputs:
        raise Failure(f"the stack {stack} has no output ApiUrl: is it a Pollhook stack?", ExitCode.UNREACHABLE)

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        try:
            credentials = aws.get_credentials().get_frozen_credentials()  # each time, as a console outlives them
        except (BotoCoreError, ClientError) as error:
            raise Failure(f"cannot renew the AWS credentials: {error}", ExitCode.UNREACHABLE) from None
        signed = AWSRequest(request.method, request.url, data=request.body)
        SigV4Auth(credentials, "execute-api", aws.region_name).add_auth(signed)
        request.headers.update(signed.headers.items())
        return request

    session = requests.Session()
    session.auth = sign
    return Client(stack, outputs["ApiUrl"], session)
