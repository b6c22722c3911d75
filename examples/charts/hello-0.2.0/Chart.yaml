apiVersion: v2
name: hello
description: A ConfigMap with a greeting, for trying the provider.
version: 0.2.0
