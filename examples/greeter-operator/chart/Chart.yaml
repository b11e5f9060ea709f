apiVersion: v2
name: greeter
version: 0.1.0
appVersion: 0.1.0
