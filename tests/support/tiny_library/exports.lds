{
  global:
    OrtGetApiBase;
  local: *;
};
