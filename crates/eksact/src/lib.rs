//! Makes an Amazon EKS cluster exactly what one YAML file says.
