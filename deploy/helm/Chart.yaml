apiVersion: v2
name: cloister
description: Cloister's hosts, in front of confidential VMs or of enclaves in Confidential Containers
type: application
version: 0.1.0
appVersion: 0.1.0
# For the `sleep` of a preStop hook.
kubeVersion: ">=1.30.0-0"
